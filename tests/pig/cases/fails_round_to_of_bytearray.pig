untyped = LOAD '$data/people.tsv' AS (name, age, city, score);
a = FOREACH untyped GENERATE ROUND_TO(score, 1);
STORE a INTO '$out/a';
