untyped = LOAD '$data/people.tsv' AS (name, age, city, score);
numbers = FOREACH (GROUP untyped BY city) GENERATE group, SUM(untyped.age), MAX(untyped.age), MIN(untyped.score), AVG(untyped.age);
STORE numbers INTO '$out/numbers';
words = FOREACH (GROUP untyped ALL) GENERATE AVG(untyped.name);
STORE words INTO '$out/words';
