doubles = LOAD '$data/doubles.txt' AS (d:double);
casts = FOREACH doubles GENERATE d, (int)d AS i, (long)d AS l, (float)d AS f, (chararray)d AS c, (int)((long)d) AS low;
STORE casts INTO '$out/casts';
declared = FOREACH doubles GENERATE d AS n:int;
STORE declared INTO '$out/declared';
constants = FOREACH doubles GENERATE 1, 1L, 1.5F, 1e3, .5, 'a\tb\u00e9\'', true, null;
STORE constants INTO '$out/constants';
