texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
given = FILTER texts BY s IS NOT NULL;
x = FOREACH given GENERATE s, EqualsIgnoreCase(s, 'AB'), EqualsIgnoreCase(s, 'SSTRASSE'), EqualsIgnoreCase(s, UPPER(s)), STARTSWITH(s, p), ENDSWITH(s, p), STARTSWITH('ab', p), StringConcat(s, n, p);
STORE x INTO '$out/x';
