nested = LOAD '$data/nested.tsv' AS (t:(n:int, s:chararray), b:{(n:int, s:chararray)}, m:map[]);
maps = FOREACH nested GENERATE FLATTEN(m), 'end';
STORE maps INTO '$out/maps';
