times = LOAD '$data/durations.tsv' AS (t:chararray);
a = FOREACH times GENERATE (datetime)t;
STORE a INTO '$out/a';
