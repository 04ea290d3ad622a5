texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
x = FOREACH texts GENERATE s, SUBSTRING(s, 0, 2), SUBSTRING(s, 2, 100), SUBSTRING(s, -1, 2), SUBSTRING(s, 3, 2), SUBSTRING(s, n, 8), SUBSTRING(s, 0, n), SUBSTRING(s, 5, 7), SUBSTRING('abcdef', n, 4);
STORE x INTO '$out/x';
