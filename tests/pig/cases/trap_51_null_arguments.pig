people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
bags = LOAD '$data/bags.tsv' AS (a:{(n:int, s:chararray)}, b:{(n:int, s:chararray)}, m:map[int], k:int);
given = FILTER bags BY a IS NOT NULL;
texts = FOREACH people GENERATE CONCAT(name, city), SPRINTF('%s%s', name, city);
STORE texts INTO '$out/texts';
joined = FOREACH bags GENERATE BagToString(a), BagToString(a.s, '--'), BagToString(b.n, (chararray)k), BagToString(TOBAG('', '', 'x', '', 'y'), ','), BagToString(TOBAG('', ''), ',');
STORE joined INTO '$out/joined';
