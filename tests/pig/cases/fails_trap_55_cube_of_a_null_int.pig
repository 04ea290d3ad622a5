people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
totals = FOREACH (CUBE people BY CUBE(age)) GENERATE group, COUNT_STAR(cube);
STORE totals INTO '$out/totals';
