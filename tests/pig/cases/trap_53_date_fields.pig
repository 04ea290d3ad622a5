times = LOAD '$data/zoned.txt' AS (t:datetime);
others = LOAD '$data/zoned.txt' AS (u:datetime);
fields = FOREACH times GENERATE t, GetYear(t), GetMonth(t), GetDay(t), GetHour(t), GetMinute(t), GetSecond(t), GetMilliSecond(t), GetWeek(t), GetWeekYear(t), ToDate(ToMilliSeconds(t)), ToDateISO(ToString(t));
STORE fields INTO '$out/fields';
pairs = CROSS times, (FILTER others BY GetMonth(u) > 1);
between = FOREACH pairs GENERATE YearsBetween(t, u), MonthsBetween(t, u), WeeksBetween(t, u), DaysBetween(t, u), HoursBetween(t, u), MinutesBetween(t, u), SecondsBetween(t, u), MilliSecondsBetween(t, u), (t == u ? 1 : 0), (t < u ? 1 : 0);
STORE between INTO '$out/between';
