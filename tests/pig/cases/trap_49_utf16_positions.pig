texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
x = FOREACH texts GENERATE s, SIZE(s), INDEXOF(s, 'ok'), INDEXOF(s, p), INDEXOF(s, p, n), INDEXOF(s, 'a', 1), INDEXOF(s, '', n), INDEXOF('a,o', p), LAST_INDEX_OF(s, p), LAST_INDEX_OF(s, '😀'), LAST_INDEX_OF(s, '');
STORE x INTO '$out/x';
raw = LOAD '$data/texts.tsv' AS (s);
bytes = FOREACH raw GENERATE SIZE(s);
STORE bytes INTO '$out/bytes';
