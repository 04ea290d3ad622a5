-- Group by twelve fields.
wide = LOAD '$data/wide_keys' AS (
    user0, action0, timespent0:int, term0,
    user1, action1, timespent1:int, term1,
    user2, action2, timespent2:int, term2);
grouped = GROUP wide BY (user0, action0, timespent0, term0, user1, action1, timespent1, term1,
    user2, action2, timespent2, term2);
result = FOREACH grouped GENERATE SUM(wide.timespent0), SUM(wide.timespent1), AVG(wide.timespent2);
STORE result INTO '$out/result';
