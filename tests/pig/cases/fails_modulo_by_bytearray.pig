untyped = LOAD '$data/people.tsv' AS (name, age, city, score);
a = FOREACH untyped GENERATE 5 % age;
STORE a INTO '$out/a';
