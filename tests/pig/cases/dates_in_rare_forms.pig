read = LOAD '$data/rare_dates.txt' AS (t:datetime);
STORE read INTO '$out/read';
mistyped = FOREACH (FILTER read BY GetYear(t) > 0) GENERATE ToDate(ToString(t, 'yyyy-MM-dd'), 'YYYY-mm-DD'), ToDate('2024-03-15 15:04', 'yyyy-MM-dd HH:MM'), ToDate('2024-01-01', 'yyyy-MM-dd', (chararray)null);
STORE mistyped INTO '$out/mistyped';
