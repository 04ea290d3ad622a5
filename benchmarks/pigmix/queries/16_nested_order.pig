-- Sort within each group.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
spent = FOREACH views GENERATE user, revenue;
result = FOREACH (GROUP spent BY user) {
    ordered = ORDER spent BY revenue;
    GENERATE group, SUM(ordered.revenue);
}
STORE result INTO '$out/result';
