bags = LOAD '$data/bags.tsv' AS (a:{(n:int, s:chararray)}, b:{(n:int, s:chararray)}, m:map[int], k:int);
given = FILTER bags BY a IS NOT NULL;
x = FILTER bags BY IsEmpty(a);
STORE x INTO '$out/x';
