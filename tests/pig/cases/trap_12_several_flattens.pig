nested = LOAD '$data/nested.tsv' AS (t:(n:int, s:chararray), b:{(n:int, s:chararray)}, m:map[]);
product = FOREACH (FILTER nested BY m IS NOT NULL) GENERATE FLATTEN(b), FLATTEN(m), FLATTEN(t);
STORE product INTO '$out/product';
