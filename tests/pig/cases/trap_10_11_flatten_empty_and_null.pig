nested = LOAD '$data/nested.tsv' AS (t:(n:int, s:chararray), b:{(n:int, s:chararray)}, m:map[]);
bags = FOREACH nested GENERATE FLATTEN(b), 'end';
STORE bags INTO '$out/bags';
tuples = FOREACH nested GENERATE FLATTEN(t), 'end';
STORE tuples INTO '$out/tuples';
maps = FOREACH (FILTER nested BY m IS NOT NULL) GENERATE FLATTEN(m), 'end';
STORE maps INTO '$out/maps';
