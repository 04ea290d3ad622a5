lines = LOAD '$data/sentences.txt' AS (line:chararray);
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
untyped = LOAD '$data/people.tsv' AS (name, age, city, score);
results = FOREACH lines GENERATE LOWER(line), UPPER(line), TRIM(line), SIZE(line), STARTSWITH(line, 'the'), ENDSWITH(line, 'ok');
STORE results INTO '$out/results';
joined = FOREACH people GENERATE CONCAT(name, '@', city);
STORE joined INTO '$out/joined';
bytes = FOREACH untyped GENERATE CONCAT(name, age), SIZE(name), UPPER(name);
STORE bytes INTO '$out/bytes';
