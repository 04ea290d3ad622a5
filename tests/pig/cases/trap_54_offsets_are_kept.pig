times = LOAD '$data/zoned.txt' AS (t:datetime);
read = FOREACH times GENERATE t, ToMilliSeconds(t);
STORE read INTO '$out/read';
extremes = FOREACH (GROUP times ALL) GENERATE MIN(times.t), MAX(times.t);
STORE extremes INTO '$out/extremes';
ordered = ORDER times BY t;
sorted = FOREACH ordered GENERATE ToUnixTime(t);
STORE sorted INTO '$out/sorted';
