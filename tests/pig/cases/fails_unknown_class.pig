people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
cleaned = FOREACH people GENERATE com.example.Clean(name);
STORE cleaned INTO '$out/cleaned';
