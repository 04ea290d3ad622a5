times = LOAD '$data/durations.tsv' AS (t);
a = FOREACH times GENERATE ToDate(t);
STORE a INTO '$out/a';
