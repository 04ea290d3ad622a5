REGISTER '$data/udfs.py' USING jython AS f;
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
result = FOREACH people GENERATE f.inverse(age - 31);
STORE result INTO '$out/result';
