people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
cities = LOAD '$data/cities.tsv' AS (city:chararray, country:chararray, size:long);
stats = FOREACH (GROUP people ALL) GENERATE AVG(people.age) AS mean;
with_mean = FOREACH (GROUP people BY city) GENERATE group AS place, people, AVG(people.age) AS mean;
above_own = FOREACH with_mean { least = 3 * 10; older = FILTER people BY age >= least; GENERATE place, older.name; }
STORE above_own INTO '$out/above_own';
above_all = FOREACH with_mean { older = FILTER people BY age > stats.mean; GENERATE place, older.name; }
STORE above_all INTO '$out/above_all';
crossed = FOREACH (COGROUP people BY city, cities BY city) { pairs = CROSS people, cities; kept = FOREACH pairs GENERATE name, country; GENERATE group, kept, COUNT_STAR(pairs); }
STORE crossed INTO '$out/crossed';
