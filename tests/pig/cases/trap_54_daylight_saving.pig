rows = LOAD '$data/durations.tsv' AS (text:chararray, duration:chararray);
times = FOREACH rows GENERATE ToDate(text, 'yyyy-MM-dd\'T\'HH:mm:ss', 'America/New_York') AS t, ToDate(CONCAT(text, '+05:30')) AS u, duration;
a = FOREACH times GENERATE t, duration, AddDuration(t, duration), SubtractDuration(t, duration), AddDuration(u, duration), AddDuration(t, 'P6M'), ToString(t, 'z ZZZ'), MonthsBetween(AddDuration(t, 'P4M'), t), MonthsBetween(u, SubtractDuration(t, 'P1M')), DaysBetween(AddDuration(t, 'P1D'), t);
STORE a INTO '$out/a';
