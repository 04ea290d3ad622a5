times = LOAD '$data/times.txt' AS (t:datetime);
results = FOREACH times GENERATE t, ToUnixTime(t), ToMilliSeconds(t);
STORE results INTO '$out/results';
sorted = ORDER times BY t DESC;
STORE sorted INTO '$out/sorted';
extremes = FOREACH (GROUP times ALL) GENERATE MIN(times.t), MAX(times.t);
STORE extremes INTO '$out/extremes';
