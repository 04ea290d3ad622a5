-- Count distinct values in each group.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
acts = FOREACH views GENERATE user, action;
result = FOREACH (GROUP acts BY user) {
    kinds = DISTINCT acts.action;
    GENERATE group, COUNT(kinds);
}
STORE result INTO '$out/result';
