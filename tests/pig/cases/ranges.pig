people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
picked = FOREACH people GENERATE age..city, ..$0, score..;
STORE picked INTO '$out/picked';
sorted = ORDER people BY city..score, name;
STORE sorted INTO '$out/sorted';
