times = LOAD '$data/zoned.txt' AS (t:datetime);
a = FOREACH times GENERATE AddDuration(t, '1 day');
STORE a INTO '$out/a';
