bags = LOAD '$data/bags.tsv' AS (a:{(n:int, s:chararray)}, b:{(n:int, s:chararray)}, m:map[int], k:int);
given = FILTER bags BY a IS NOT NULL;
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
of_bags = FOREACH bags GENERATE SUM(a.n), AVG(a.n), MIN(a.n), MAX(a.s);
STORE of_bags INTO '$out/of_bags';
of_groups = FOREACH (GROUP people BY name) GENERATE group, SUM(people.age), AVG(people.score), MIN(people.city), MAX(people.score);
STORE of_groups INTO '$out/of_groups';
