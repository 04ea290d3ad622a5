reals = LOAD '$data/printed.txt' AS (d:double);
a = FOREACH reals GENERATE d, (float)d AS f, CONCAT((chararray)d, '!'), TOTUPLE(d);
STORE a INTO '$out/a';
