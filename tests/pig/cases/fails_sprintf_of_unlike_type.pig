people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
x = FOREACH people GENERATE SPRINTF('%d', score);
STORE x INTO '$out/x';
