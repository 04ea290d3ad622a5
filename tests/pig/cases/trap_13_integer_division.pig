people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FOREACH people GENERATE -age / 2, -age % 2, age % -7, age / -7, -(long)age / 4L, -(long)age % 4L, (age - age - 2147483647 - 1) / -1, (age - age - 2147483647 - 1) % -1;
STORE a INTO '$out/a';
