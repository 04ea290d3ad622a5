doubles = LOAD '$data/doubles.txt' AS (d:double);
a = FOREACH doubles GENERATE ROUND_TO(d, 2);
STORE a INTO '$out/a';
