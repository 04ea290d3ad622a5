times = LOAD '$data/zoned.txt' AS (t:datetime);
a = FOREACH times GENERATE (chararray)t;
STORE a INTO '$out/a';
