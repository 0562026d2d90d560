"""The response task: what will the plasma do under this schedule?"""
