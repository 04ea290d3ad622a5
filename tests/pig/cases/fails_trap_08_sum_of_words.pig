untyped = LOAD '$data/people.tsv' AS (name, age, city, score);
x = FOREACH (GROUP untyped ALL) GENERATE SUM(untyped.name);
STORE x INTO '$out/x';
