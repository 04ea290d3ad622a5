people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = FOREACH people GENERATE ToDate(CONCAT('2024-03-10 02:', (chararray)(age - age + 30)), 'yyyy-MM-dd HH:mm', 'America/New_York');
STORE a INTO '$out/a';
