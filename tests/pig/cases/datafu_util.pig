people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
DEFINE Widest datafu.pig.util.Coalesce('lazy');
x = FOREACH people GENERATE datafu.pig.util.Coalesce(name, city, 'none') AS a, Widest(age, score) AS b, datafu.pig.util.InUDF(city, 'oslo', 'lima'), datafu.pig.util.InUDF(age, 31L, 45), datafu.pig.util.IntToBool(age), datafu.pig.util.BoolToInt((age > 30 ? true : false));
STORE x INTO '$out/x';
