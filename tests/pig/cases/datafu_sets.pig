bags = LOAD '$data/bags.tsv' AS (a:{(n:int, s:chararray)}, b:{(n:int, s:chararray)}, m:map[int], k:int);
given = FILTER bags BY a IS NOT NULL;
sets = FOREACH given { x = ORDER a BY n, s; y = ORDER b BY n, s; GENERATE datafu.pig.sets.SetUnion(x, y), datafu.pig.sets.SetIntersect(x, y), datafu.pig.sets.SetDifference(x, y), datafu.pig.sets.SetDifference(y, x, x); };
STORE sets INTO '$out/sets';
