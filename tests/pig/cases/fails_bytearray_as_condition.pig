untyped = LOAD '$data/people.tsv' AS (name, age, city, score);
a = FILTER untyped BY NOT age;
STORE a INTO '$out/a';
