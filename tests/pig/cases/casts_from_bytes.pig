texts = LOAD '$data/numbers.txt' AS (text);
casts = FOREACH texts GENERATE text, (int)text AS i, (long)text AS l, (float)text AS f, (double)text AS d, (boolean)text AS b;
STORE casts INTO '$out/casts';
loaded = LOAD '$data/numbers.txt' AS (n:int);
STORE loaded INTO '$out/loaded';
