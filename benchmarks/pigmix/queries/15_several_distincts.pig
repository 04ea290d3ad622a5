-- Three distinct aggregates in each group.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
visits = FOREACH views GENERATE user, action, revenue, timespent;
result = FOREACH (GROUP visits BY user) {
    actions = DISTINCT visits.action;
    amounts = DISTINCT visits.revenue;
    times = DISTINCT visits.timespent;
    GENERATE group, COUNT(actions), SUM(amounts), (int)AVG(times);
}
STORE result INTO '$out/result';
