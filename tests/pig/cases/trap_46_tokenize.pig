texts = LOAD '$data/texts.tsv' AS (s:chararray, p:chararray, n:int);
words = FOREACH texts GENERATE FLATTEN(TOKENIZE(s));
named = FOREACH words GENERATE bag_of_tokenTuples_from_s::token;
STORE named INTO '$out/named';
tabs = FOREACH texts GENERATE SIZE(TOKENIZE(CONCAT(s, '\tx'))), TOKENIZE(s, ',-^]') AS a, TOKENIZE(s, '');
STORE tabs INTO '$out/tabs';
given = FILTER texts BY p IS NOT NULL;
from_rows = FOREACH given GENERATE TOKENIZE(s, p), TOKENIZE('a,b o', p);
STORE from_rows INTO '$out/from_rows';
