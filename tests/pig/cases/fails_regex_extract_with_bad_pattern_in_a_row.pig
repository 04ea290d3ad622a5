texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
x = FOREACH texts GENERATE REGEX_EXTRACT('a', (p IS NULL ? 'a' : p), 0);
STORE x INTO '$out/x';
