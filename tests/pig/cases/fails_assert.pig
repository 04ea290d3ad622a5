people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
ASSERT people BY age IS NULL OR age > 0, 'negative';
names = FOREACH people GENERATE name;
STORE names INTO '$out/names';
