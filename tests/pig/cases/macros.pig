DEFINE older(rel, least) RETURNS out {
    kept = FILTER $rel BY age >= $least;
    $out = FOREACH kept GENERATE name, age, city;
};
DEFINE count_by(rel, key, label) RETURNS counts {
    g = GROUP $rel BY $key;
    $counts = FOREACH g GENERATE '$label', group, COUNT($rel);
}
DEFINE halves(rel, field, middle) RETURNS low, high {
    SPLIT $rel INTO $low IF ($field < $middle), $high IF $field >= $middle;
};
DEFINE keep(rel, folder) RETURNS void {
    STORE $rel INTO '$folder';
};
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
kept = FILTER people BY age < 30;
a = older(people, 30);
STORE a INTO '$out/a';
b = older(people, '40');
STORE b INTO '$out/b';
by_city = count_by(people, city, 'a\tb c');
STORE by_city INTO '$out/by_city';
by_position = count_by(people, '$1', '');
STORE by_position INTO '$out/by_position';
young, old = halves(people, age, 35.5);
keep(young, '$out/young');
keep(old, '$out/old');
STORE kept INTO '$out/kept';
