doubles = LOAD '$data/doubles.txt' AS (d:double);
a = FOREACH doubles GENERATE d, (int)d AS i, (long)d AS l, (int)(float)d AS f, (boolean)d AS b;
STORE a INTO '$out/a';
