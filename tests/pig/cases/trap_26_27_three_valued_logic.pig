people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
choices = FOREACH people GENERATE (age > 30 ? 'yes' : 'no'), (CASE WHEN age > 30 THEN 1 ELSE 0 END), (CASE city WHEN 'oslo' THEN 1 ELSE 0 END);
STORE choices INTO '$out/choices';
anded = FOREACH people GENERATE (age > 30 AND score > 2 ? 1 : 0), (age > 30 OR score > 2 ? 1 : 0);
STORE anded INTO '$out/anded';
guarded = FILTER people BY age != 31 AND 100 % (age - 31) != 1;
STORE guarded INTO '$out/guarded';
