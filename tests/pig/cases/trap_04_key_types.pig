people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
untyped = LOAD '$data/people.tsv' AS (name, age, city, score);
wider = FOREACH (COGROUP people BY age, untyped BY (double)age) GENERATE group, COUNT_STAR(people);
STORE wider INTO '$out/wider';
adopted = FOREACH (JOIN people BY score, untyped BY score) GENERATE people::name, untyped::score;
STORE adopted INTO '$out/adopted';
