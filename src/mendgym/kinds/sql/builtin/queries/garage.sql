-- List the owners of cars with a mileage above 90000.
SELECT owner FROM cars WHERE mileage > 90000;

-- Name the mechanics whose wage is 24 or less.
SELECT name FROM mechanics WHERE wage <= 24;

-- Show the owner and year of diesel cars.
SELECT owner, year FROM cars WHERE fuel = 'diesel';

-- How many repairs cost less than 200?
SELECT COUNT(*) FROM repairs WHERE cost < 200;

-- What do all repairs cost in total?
SELECT SUM(cost) FROM repairs;

-- Give the average wage on the night shift.
SELECT AVG(wage) FROM mechanics WHERE shift = 'night';

-- Find the highest mileage of cars from 2015 or later.
SELECT MAX(mileage) FROM cars WHERE year >= 2015;

-- List the repaired parts without duplicates.
SELECT DISTINCT part FROM repairs;

-- Which distinct fuels do cars from before 2020 use?
SELECT DISTINCT fuel FROM cars WHERE year < 2020;

-- Name the day shift mechanics, highest wage first.
SELECT name FROM mechanics WHERE shift = 'day' ORDER BY wage DESC;

-- Give the owner of the car with the lowest mileage.
SELECT owner FROM cars ORDER BY mileage ASC LIMIT 1;

-- Show each part and its average repair cost.
SELECT part, AVG(cost) FROM repairs GROUP BY part;

-- List the shifts with more than 1 mechanic.
SELECT shift FROM mechanics GROUP BY shift HAVING COUNT(*) > 1;

-- List the owners of cars whose color is known.
SELECT owner FROM cars WHERE color IS NOT NULL;

-- Give the mileage of cars whose owner starts with G.
SELECT mileage FROM cars WHERE owner LIKE 'G%';

-- Give the ids of repairs costing from 100 to 240.
SELECT id FROM repairs WHERE cost BETWEEN 100 AND 240;

-- List the owners of petrol cars from after 2005.
SELECT owner FROM cars WHERE fuel = 'petrol' AND year > 2005;

-- Name the mechanics on the weekend shift or with a wage of 30 or more.
SELECT name FROM mechanics WHERE shift = 'weekend' OR wage >= 30;

-- Show each repair's id and its mechanic's name.
SELECT repairs.id, name FROM repairs JOIN mechanics ON mechanic_id = mechanics.id;

-- For each brake repair, give the car's owner.
SELECT owner FROM cars JOIN repairs ON cars.id = car_id WHERE part = 'brake';

-- List car owners with repaired parts, including cars never repaired.
SELECT owner, part FROM cars LEFT JOIN repairs ON cars.id = car_id;

-- Give the parts of repairs that cost more than average.
SELECT part FROM repairs WHERE cost > (SELECT AVG(cost) FROM repairs);

-- Name the mechanics who did no repairs.
SELECT name FROM mechanics WHERE id NOT IN (SELECT mechanic_id FROM repairs);

-- Give the ids of repairs on diesel cars.
SELECT repairs.id FROM repairs JOIN cars ON car_id = cars.id WHERE fuel = 'diesel';
