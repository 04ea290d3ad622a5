people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
ASSERT people BY age IS NULL OR age < 100, 'too old';
all_rows = SAMPLE people 1.0;
STORE all_rows INTO '$out/all_rows';
no_rows = SAMPLE people 0;
STORE no_rows INTO '$out/no_rows';
