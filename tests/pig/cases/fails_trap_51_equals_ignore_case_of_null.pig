texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
x = FILTER texts BY EqualsIgnoreCase(s, 'ab');
STORE x INTO '$out/x';
