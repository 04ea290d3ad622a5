nested = LOAD '$data/nested.tsv' AS (t:(n:int, s:chararray), b:{(n:int, s:chararray)}, m:map[]);
result = FOREACH nested { big = FILTER b BY n > 1; GENERATE t, big, COUNT(big); }
STORE result INTO '$out/result';
