people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
known = FILTER people BY age IS NOT NULL;
exact = FOREACH known GENERATE city, (biginteger)(chararray)age AS i, (bigdecimal)CONCAT((chararray)age, '.10') AS d, ToDate(age * 86400000L) AS t;
grouped = FOREACH (GROUP exact BY city) GENERATE group, SUM(exact.i), SUM(exact.d), MIN(exact.d), MAX(exact.i), MIN(exact.t), DateTimeMax(exact.t), AVG(exact.d);
STORE grouped INTO '$out/grouped';
printed = FOREACH exact GENERATE SPRINTF('%d %.1f %s', i, d, t);
STORE printed INTO '$out/printed';
